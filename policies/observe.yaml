# For the first days: every call is forwarded at once, and incidents say what would have been done.
extends: default
mode: observe
