"""The committed files that tell the gate how to judge."""

SETTINGS_FILE = "gatelab.toml"
POLICY_FILE = "gatelab-policy.toml"
WAIVERS_FILE = "gatelab-waivers.toml"
APPROVALS_FILE = "gatelab-approvals.toml"
ATTESTATIONS_FILE = "gatelab-attestations.toml"
WORKFLOW_FILE = ".github/workflows/gatelab.yml"

RECORD_FILES = (WAIVERS_FILE, APPROVALS_FILE, ATTESTATIONS_FILE)  # what people have vouched for
RULE_FILES = (SETTINGS_FILE, POLICY_FILE, *RECORD_FILES)
