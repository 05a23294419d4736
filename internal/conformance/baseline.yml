# The scenarios that are expected to fail. Any other failure, or a pass of one of these, fails the run.
client:
  - auth/client-credentials-basic
  - auth/client-credentials-jwt
  - auth/dpop
  - auth/dpop-nonce
  - auth/enterprise-managed-authorization
  - auth/wif-jwt-bearer
