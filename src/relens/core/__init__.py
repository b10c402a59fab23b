"""Operators, potentials, solver steps and engines. The core knows no task, file or layer."""
