"""Solvers: pure steps from state to state, each written once for every engine."""
