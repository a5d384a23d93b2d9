import { expect, test } from "vitest";
import { total } from "../src/cart";

test("an empty cart costs nothing", () => {
  expect(total([])).toBe("$0.00");
});

test("lines add up", () => {
  expect(total([{ cents: 250, quantity: 1 }, { cents: 400, quantity: 1 }])).toBe("$6.50");
});
