"""Trying devices: `offload-nb doctor`, `onb.devices()`, and a device for the demo and lessons."""
