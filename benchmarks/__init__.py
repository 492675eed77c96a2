"""Speed and memory, beside the peers. Each `bench_NAME.py` has `measure()`, which yields table rows."""
