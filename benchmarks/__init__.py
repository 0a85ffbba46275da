"""Measurements of accuracy, speed and endurance. Run each as `python -m benchmarks.NAME`."""
