"""The harness's part of a round: what a run is judged by, and gathering that evidence into its journal."""
