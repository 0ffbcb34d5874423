"""What the lab tests share: the real programs, and fakes of the clouds."""
