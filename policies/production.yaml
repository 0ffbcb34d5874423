# Keeps every account inside its cloud's published quotas, without waiting to be throttled.
extends: default
quotas: { enforce: always }
