"""The coding agents that can run a command when they are about to stop, and how each wants to be told."""

from enum import StrEnum

_HOOK_SECONDS = 600


class Agent(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"
    CURSOR = "cursor"
    GEMINI = "gemini"

    @property
    def settings_file(self) -> str:
        return f".{self}/{'settings' if self in (Agent.CLAUDE, Agent.GEMINI) else 'hooks'}.json"

    @property
    def stop_event(self) -> str:
        return {Agent.CURSOR: "stop", Agent.GEMINI: "AfterAgent"}.get(self, "Stop")

    def hook_entry(self, command: str) -> dict[str, object]:
        if self is Agent.CURSOR:
            return {"command": command, "timeout": _HOOK_SECONDS}
        timeout = _HOOK_SECONDS * 1000 if self is Agent.GEMINI else _HOOK_SECONDS
        return {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}

    def answer(self, text: str, sends_back: bool) -> dict[str, str]:
        """The text is the agent's next instruction if it is sent back, and otherwise a message for its user."""
        if self is Agent.CURSOR:
            return {"followup_message": text} if sends_back else {}
        if sends_back:
            return {"decision": "block", "reason": text}
        return {"systemMessage": text} if text else {}
