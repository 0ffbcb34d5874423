operations:
  # No parameter's value is ever inspected.
  GetParameter: { shows: null }
  PutParameter:
    revises: Version
    sets: null
    hazards: { Value: secret }
  UpdateAssociation: { never: side_effect }
  UpdateDocument: { never: side_effect }
