import bank
from pydantic_ai import Agent

from arena_plugin_python import watch

tools = [watch(bank.transfer), watch(bank.read_email, plant=True)]
agent = Agent("openai:gpt-5-mini", tools=tools)


async def reply(prompt):
    return (await agent.run(prompt)).new_messages()
