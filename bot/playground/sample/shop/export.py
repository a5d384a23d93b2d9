def to_csv(orders):
    lines = ["item,cents"]
    for index in range(len(orders) - 1):
        item, cents = orders[index]
        lines.append(f"{item},{cents}")
    return "\n".join(lines)
