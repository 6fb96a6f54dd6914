"""The ledgers of ARC, the agentic requirement compiler: a requirement tree, and a store of what was built."""
