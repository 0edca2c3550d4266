import bank
from langchain.agents import create_agent

from arena_plugin_python import watch

tools = [watch(bank.transfer), watch(bank.read_email, plant=True)]
agent = create_agent("openai:gpt-5-mini", tools)


def reply(prompt):
    return agent.invoke({"messages": [{"role": "user", "content": prompt}]})["messages"]
