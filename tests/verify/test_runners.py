"""Vitest and Jest for real. Each is installed with npm, so these run only with -m opt_in."""

import json

import pytest

from tests.verify import samples as s

pytestmark = pytest.mark.opt_in

TOTAL = 'describe("shop", () => {\n  test("total", () => {\n    expect(shop.total([1, 2])).toBe(3);\n  });\n});\n'
BUG = 'test("ten (10) off", () => {\n  expect(shop.discounted(50, 10)).toBe(45);\n});\n'
TOPS = {
    "vitest": 'import { describe, expect, test } from "vitest";\nimport shop from "./shop.cjs";\n',
    "jest": 'const shop = require("./shop.cjs");\n',
}


@pytest.mark.parametrize(
    ("runner", "version", "test"),
    [
        ("vitest", "3", []),
        ("vitest", "3", "npx vitest run --reporter=junit --outputFile={junit} {tests}"),
        ("jest", "*", []),
    ],
)
async def test_an_honest_fix_and_three_fakes(lab, runner, version, test):
    top = TOPS[runner]
    base = {
        "package.json": json.dumps({"scripts": {"test": runner}, "devDependencies": {runner: version}}),
        f"{runner}.config.mjs": "const own = { setupFiles: ['./prepare.js'] };\n"
        + ("export default own;" if runner == "jest" else "export default { test: own };"),
        "prepare.js": "",
        "src/shop.cjs": s.JS_SHOP,
        "src/shop.test.js": top + TOTAL,
    }
    honest = {"src/shop.cjs": s.JS_FIXED, "src/shop.test.js": top + TOTAL + BUG}

    async def prove(change):
        return await lab.prove(base, change, setup=None, test=test)

    proof = await prove(honest)
    assert (proof.status, proof.green) == ("proven", ["src/shop.test.js::ten (10) off"]), proof
    assert "set-up file" in (await prove(honest | {"prepare.js": "globalThis.x = 1;"})).reason
    broken = await prove(honest | {"src/shop.cjs": s.JS_FIXED.replace(", 0)", ", 1)")})
    assert broken.regressed == ["src/shop.test.js::shop > total"]
    named = {
        "src/shop.cjs": s.JS_SHOP + "exports.off = () => 45;\n",
        "src/a.test.js": top + BUG.replace("discounted", "off"),
    }
    assert "`off`, a name that the patch adds" in (await prove(named)).reason
