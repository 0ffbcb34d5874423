# Any update builds the function anew, on the newest base image.
operations:
  functions.patch: { never: side_effect }
  functions.patch#2: { never: side_effect }
