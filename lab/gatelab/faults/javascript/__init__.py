"""The edits that faults make to JavaScript and TypeScript."""
