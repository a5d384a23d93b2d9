from bot.playground.model import bash, by_step, say


async def test_ten_steps_in_a_bare_repository_send_under_58_000_bytes(shop):
    steps = [bash(f"echo step {number}") for number in range(10)]
    shop.cast.agent = by_step(*steps, say("BLOCKED: enough"))
    await shop.goal()
    sizes = [request.size for request in shop.model.requests]
    assert len(sizes) == 11
    assert sum(sizes) < 58_000
