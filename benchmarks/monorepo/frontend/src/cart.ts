import { format } from "@loopbot-sample/money";

export type Line = { cents: number; quantity: number };

export function total(lines: Line[]): string {
  return format(lines.reduce((sum, line) => sum + line.cents, 0));
}
