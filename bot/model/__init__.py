"""The only importer of the Anthropic SDK: reserve, call, settle."""
