# A crew with no Python. Set MODEL and its key, here or in a .env file, then:
#   crewrt run examples/project --input topic="sea otters"
name: explainer
inputs:
  topic: tides

agents:
  researcher:
    role: Researcher
    goal: Get the facts about {topic} right
  writer:
    role: Science writer
    goal: Explain things in plain words

tasks:
  facts:
    description: List five facts about {topic}.
    expected_output: Five short bullet points.
    agent: researcher
  myths:
    description: List two things that people often get wrong about {topic}.
    expected_output: Two short bullet points.
    agent: researcher
  article:
    description: Explain {topic} to a ten-year-old, using the facts and correcting the myths.
    expected_output: Two paragraphs.
    agent: writer
    context: [facts, myths]
