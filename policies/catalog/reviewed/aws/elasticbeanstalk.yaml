operations:
  # Naming the version that is running deploys it again.
  UpdateEnvironment: { never: side_effect }
