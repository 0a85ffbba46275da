"""A camera's counts on an MQTT broker, where Home Assistant finds them by itself. docs/live.md lists the topics."""
