"""Where the log goes."""

import logging


def log_to_stderr(level: str) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("slack_bolt").setLevel(logging.ERROR)  # its warnings are about ways to use it that we do not
    for ours in ("bot", "handlers"):
        logging.getLogger(ours).setLevel(level)
