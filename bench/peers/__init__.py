"""The same study on Turnmark, Label Studio and Potato: `.venv/bin/python -m bench.peers`."""
