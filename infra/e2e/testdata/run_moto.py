"""Runs moto with its Step Functions interpreter on. Usage: run_moto.py PORT FRONT_PORT"""
import copy
import os
import sys

port, front_port = sys.argv[1:]
os.environ["MOTO_PORT"] = front_port  # where the interpreter sends each task
os.environ.pop("AWS_PROFILE", None)  # botocore takes an empty one for a name

from moto.core.config import default_user_config
from moto.server import main
from moto.stepfunctions import models
from moto.stepfunctions.parser.models import stepfunctions_parser_backends

default_user_config["stepfunctions"]["execute_state_machine"] = True
default_user_config["lambda"]["use_docker"] = False

# Two faults of moto 5.1.22: it cannot deep-copy a machine that has run before, and its
# CloudFormation files machines under the backend that never executes them.
models.StateMachine.__deepcopy__ = lambda machine, _: copy.copy(machine)
models.stepfunctions_backends = stepfunctions_parser_backends

main(["-H", "127.0.0.1", "-p", port])
