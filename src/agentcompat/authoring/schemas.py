"""JSON Schemas of the files that users write, for editors. They accept all that `validate` does."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from agentcompat.config.agent import BUILT_IN_AGENTS
from agentcompat.config.contract import ContractFile
from agentcompat.config.load_task import Kind
from agentcompat.config.rubric import Rubric
from agentcompat.config.scenario import Scenario
from agentcompat.config.task import TaskFile

MODELS: dict[Kind, type[BaseModel]] = {
    "contract": ContractFile,
    "task": TaskFile,
    "scenario": Scenario,
    "rubric": Rubric,
}
# We read each scalar as the text that was typed. An editor's YAML parser gives it a type first.
_TEXT = {"type": ["string", "number", "boolean"]}
_NUMBER = r"^\s*[-+.\d][-+.\d_eE]*\s*$"
_SWITCH = (
    r"^([tT]([rR][uU][eE])?|[fF]([aA][lL][sS][eE])?|[yY]([eE][sS])?|[nN][oO]?|[oO]([nN]|[fF][fF])|[01])$"
)


def schema_text(kind: Kind) -> str:
    schema = MODELS[kind].model_json_schema(schema_generator=_AsPeopleWrite)
    if kind == "contract":
        schema["$defs"]["AgentSettings"]["properties"]["use"]["examples"] = [*BUILT_IN_AGENTS, "acp"]
    heading = {"$schema": _AsPeopleWrite.schema_dialect, "title": f"agentcompat {kind}"}
    return json.dumps(heading | schema | heading, indent=2) + "\n"


class _AsPeopleWrite(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | _TEXT

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return super().int_schema(schema) | {"type": ["integer", "string"], "pattern": _NUMBER}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return super().float_schema(schema) | {"type": ["number", "string"], "pattern": _NUMBER}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"type": ["boolean", "string", "integer"], "pattern": _SWITCH, "minimum": 0, "maximum": 1}

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        return {"type": "string", "examples": ["2026-02-01T09:00:00Z"]}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        """These validators accept a short form as text: one value for a list, a name, a percentage."""
        full = super().function_before_schema(schema)
        is_models_own = getattr(schema["function"]["function"], "__self__", None) is not None
        return full if is_models_own or "examples" in full else {"anyOf": [full, dict(_TEXT)]}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A key with no value is as good as absent."""
        full = super().default_schema(schema)
        default = {"default": full["default"]} if full.get("default") not in (None, [], {}) else {}
        full.pop("default", None)
        return self.get_flattened_anyof([full, {"type": "null"}]) | default
