"""schemathesis holds the running service to its own OpenAPI document."""

import asyncio
import sys

from failsoft.settings.defaults import PROVIDERS
from tests.support.service import ADMIN_TOKEN, running_service

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "missing_required_header",
    "unsupported_method",
    "ignored_auth",
)
# Any 503 fails the run, so a busy machine must shed nothing, and the switches must stay on.
SETTINGS = {"door": {"max_lag": "1m"}}
CONFIGURATION = f"""
seed = 1
headers = {{ Authorization = "Bearer {ADMIN_TOKEN}" }}
parameters = {{ sku = "SKU-001", name = "reviews" }}
generation = {{ max-examples = 10, database = "none" }}

# Generating batches of 10,000 is slow, and the tests of limits have that edge.
[[operations]]
include-path = ["/renewals", "/payouts"]
phases.coverage.enabled = false
"""


async def test_generated_requests_get_only_the_documented_answers(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    async with running_service(SETTINGS) as shop:
        for provider in PROVIDERS:
            await shop.sim.fault(provider, latency_ms=0)
        run = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{shop.url}/openapi.json"),
            *("--checks", ",".join(CHECKS), "--phases", "coverage,fuzzing"),
            *("--suppress-health-check", "all", "--no-color"),
            cwd=tmp_path,
            env={"NO_PROXY": "*"},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output, _ = await run.communicate()

        assert run.returncode == 0, output.decode()
        assert await shop.metric("failsoft_checkouts_total", outcome="paid") > 0
