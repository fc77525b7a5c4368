"""Judges stored results: claims, baselines, drift and studies. It measures nothing."""
