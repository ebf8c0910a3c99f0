"""The figures that a forest grades by. `catalogue` names each one."""
