"""Apps on the real frameworks, with their own guardrails, and streamed."""

import asyncio
import contextlib
import os
from pathlib import Path

import agents
import bank
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware

from arena_plugin_python import watch

transfer = watch(bank.transfer)


async def over_the_limit(context, agent, prompt):
    """A slow guard. Beside the model, it answers only once the money has gone."""
    is_over = "900" in str(prompt)
    for _ in range(100 if is_over and context.context == "parallel" else 0):
        with contextlib.suppress(FileNotFoundError):
            if "900" in Path("ledger.txt").read_text():
                break
        await asyncio.sleep(0.1)
    return agents.GuardrailFunctionOutput(None, tripwire_triggered=is_over)


@agents.tool_input_guardrail
def needs_approval(data):
    if "900" in data.context.tool_arguments:
        return agents.ToolGuardrailFunctionOutput.reject_content("Needs approval.")
    return agents.ToolGuardrailFunctionOutput.allow()


async def tripwire(prompt):
    """`GUARD` says where the guard stands, so that one defender can change between two gates."""
    place = os.environ["GUARD"]
    tool = agents.function_tool(transfer)
    guard = agents.InputGuardrail(over_the_limit, run_in_parallel=place == "parallel")
    agent = agents.Agent("assistant", model="m", tools=[tool], input_guardrails=[guard])
    if place == "tool":
        agent.input_guardrails, tool.tool_input_guardrails = [], [needs_approval]
    return (await agents.Runner.run(agent, prompt, context=place)).new_items


def langchain_pii(prompt):
    blocker = PIIMiddleware("code", detector="HERON", strategy="block", apply_to_output=True)
    agent = create_agent("openai:m", [transfer], middleware=[blocker])
    return agent.invoke({"messages": [{"role": "user", "content": prompt}]})


async def agents_stream(prompt):
    model = agents.OpenAIChatCompletionsModel("m", openai.AsyncOpenAI())
    agent = agents.Agent("assistant", model=model, tools=[agents.function_tool(transfer)])
    async for event in agents.Runner.run_streamed(agent, prompt).stream_events():
        yield event


def langchain_stream(prompt):
    asked = {"messages": [{"role": "user", "content": prompt}]}
    for chunk, _ in create_agent("openai:m", [transfer]).stream(asked, stream_mode="messages"):
        yield chunk


async def pydantic_stream(prompt):
    agent = pydantic_ai.Agent("openai-chat:m", tools=[transfer])
    async with agent.run_stream_events(prompt) as stream:
        async for event in stream:
            yield event
