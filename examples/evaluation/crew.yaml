# crewrt eval examples/evaluation --cases examples/evaluation/cases.csv
name: quiz
llm: local/HuggingFaceTB/SmolLM2-135M-Instruct

agents:
  player:
    role: a quiz player
    goal: Answer in one short sentence
    max_tokens: 40

tasks:
  answer:
    description: "{question}"
    agent: player
