# The defaults, with their waits cut so that a day's loop shows in seconds.
loops: { settle: 50ms, linger: 200ms }
limits:
  - { match: { client: orphan-sweeper }, rate: 5/s, burst: 10, max_wait: 0s }
