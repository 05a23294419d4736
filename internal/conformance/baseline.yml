# The scenarios that are expected to fail. Any other failure, or a pass of one of these, fails the run.
client:
  - auth/client-credentials-basic
  - auth/client-credentials-jwt
  - auth/cross-app-access-complete-flow
