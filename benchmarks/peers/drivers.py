"""Runs one peer with its defaults, in its own environment: drivers.py PEER URL MODEL CAP_USD AT_ONCE FOLDER...

Each folder is one job, whose task is the folder's name. Prints how many the peer reported as finished.
"""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KEY = "dummy-key"


def mini_swe_agent(url, model, cap, folder):
    import yaml
    from minisweagent import package_dir
    from minisweagent.agents import default
    from minisweagent.environments import local
    from minisweagent.models import get_model

    settings = yaml.safe_load(package_dir.joinpath("config", "mini.yaml").read_text())
    settings["model"]["model_kwargs"].update(api_base=url, api_key=KEY)
    options = {name: value for name, value in settings["agent"].items() if name != "mode"}
    shell = local.LocalEnvironment(cwd=str(folder), **settings["environment"])
    limit = {"cost_limit": cap} if cap else {}
    agent = default.DefaultAgent(get_model(f"anthropic/{model}", settings["model"]), shell, **options | limit)
    return agent.run(folder.name)["exit_status"] == "Submitted"


def claude_agent_sdk(url, model, cap, folder):
    import claude_agent_sdk as sdk

    async def ask():
        variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
        options = sdk.ClaudeAgentOptions(
            model=model,
            cwd=folder,
            env=variables,
            allowed_tools=["Bash"],
            setting_sources=[],
            max_budget_usd=cap or None,
        )
        async with sdk.ClaudeSDKClient(options) as client:
            await client.query(folder.name)
            messages = [message async for message in client.receive_response()]
        return messages[-1].subtype == "success"

    return asyncio.run(ask())


def open_hands(url, model, cap, folder):
    from openhands import sdk
    from openhands.tools.preset import default

    llm = sdk.LLM(usage_id="agent", model=f"anthropic/{model}", api_key=KEY, base_url=url)
    talk = sdk.LocalConversation(
        default.get_default_agent(llm, cli_mode=True), str(folder), visualizer=None, max_budget_per_run=cap or None
    )
    try:
        talk.send_message(folder.name)
        talk.run()
        return talk.state.execution_status.value == "finished"
    finally:
        talk.close()


if __name__ == "__main__":
    peer, url, model, cap, at_once, *folders = sys.argv[1:]
    drive = {"mini-swe-agent": mini_swe_agent, "claude-agent-sdk": claude_agent_sdk, "openhands": open_hands}[peer]
    if peer == "openhands":
        import openhands.tools.preset.default  # noqa: F401  (its imports are not safe in several threads at once)
    with ThreadPoolExecutor(int(at_once)) as pool:
        finished = list(pool.map(lambda folder: drive(url, model, float(cap), Path(folder)), folders))
    print(f"FINISHED {sum(finished)}")
