# Three tasks on a model that runs in this process, with no key and no server:
#   crewrt run examples/demo.yaml
#   crewrt run examples/demo.yaml --input topic="the Moon" --model openai/gpt-6-luna
name: demo
metadata:
  description: >
    Unless you pass --model, this runs on SmolLM2-135M, a tiny model (270 MB, downloaded once).
    It shows how a crew works, but it gets facts wrong.
inputs:
  topic: honey bees

llm:
  model: local/HuggingFaceTB/SmolLM2-135M-Instruct
  temperature: 0
  max_tokens: 240
  stop: ["\n"]  # one paragraph, after which this model rambles

agents:
  teacher:
    role: a teacher
    goal: Explain things in plain words
  student:
    role: a curious student
    goal: Ask short questions

tasks:
  lesson:
    description: Describe {topic} in two sentences.
    agent: teacher
    async_execution: true
  question:
    description: Write one short question about {topic}.
    agent: student
    async_execution: true
  answer:
    description: Answer the question about {topic} in two sentences.
    agent: teacher
    context: [lesson, question]
