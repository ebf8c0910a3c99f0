"""The checked schemas of line configs, recipes and calibrations."""
