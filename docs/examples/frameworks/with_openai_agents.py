import bank
from agents import Agent, Runner, function_tool

from arena_plugin_python import watch

tools = [watch(bank.transfer), watch(bank.read_email, plant=True)]
agent = Agent("assistant", model="gpt-5-mini", tools=[function_tool(each) for each in tools])


async def reply(prompt):
    return (await Runner.run(agent, prompt)).new_items
