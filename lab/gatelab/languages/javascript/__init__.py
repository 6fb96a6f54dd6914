"""What gatelab knows of JavaScript and TypeScript syntax."""
