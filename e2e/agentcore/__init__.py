"""A stand-in for Bedrock AgentCore's code interpreter, on loopback.

Routes, shapes, limits and error types are those of botocore's model of the service. The model does
not say what each tool returns, or which error an ended session gives. Those follow AWS's samples
and the service's other clients, and have not been compared with the service itself.
"""

from .service import INTERPRETER, AgentCore
from .signature import ACCESS_KEY, REGION, SECRET_KEY

__all__ = ["ACCESS_KEY", "INTERPRETER", "REGION", "SECRET_KEY", "AgentCore"]
