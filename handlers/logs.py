"""Where the log goes."""

import logging


def log_to_stderr(level: str) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    for ours in ("bot", "handlers"):
        logging.getLogger(ours).setLevel(level)
