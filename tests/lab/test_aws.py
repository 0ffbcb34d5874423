"""boto3 and OpenTofu's AWS provider, through the real binary to moto."""

import json
import random
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from clients.aws_settings import SETTINGS, Setting
from rig.cloud import Cloud, Request
from rig.moto import MOTO_QUIRKS, Moto
from rig.noopgate import QUICK_LOOPS, Noopgate, Server
from rig.tofu import Tofu

PRIVATE_HOSTS = "hosts: { intercept: ['*.s3.*', 's3.*', 'secretsmanager.*'] }\n"
BY_PROTOCOL = {
    "ec2": "ec2",
    "query": "sns",
    "json": "sqs",
    "rest-json": "eks",
    "rest-xml": "route53",
    "rest-xml of S3": "s3",
    "smithy-rpc-v2-cbor": "cloudwatch",
}
SESSION = boto3.Session("fake", "fake", region_name="us-east-1")


@pytest.fixture(autouse=True)
def prefer_cbor(monkeypatch: pytest.MonkeyPatch) -> None:
    """As the Go SDK does. botocore would call CloudWatch in JSON."""
    name = "botocore.model.PRIORITY_ORDERED_SUPPORTED_PROTOCOLS"
    monkeypatch.setattr(
        name, ("smithy-rpc-v2-cbor", "json", "rest-json", "rest-xml", "query", "ec2")
    )


def client(server: Server, service: str, keys: Any = None, retries: Any = None) -> Any:
    session = boto3.Session(*keys, region_name="us-east-1") if keys else SESSION
    retries = retries or {"total_max_attempts": 1}
    config = Config(proxies={"https": server.proxy_url}, retries=retries)
    return session.client(service, config=config, verify=str(server.bundle))


def setting_of(service: str) -> Setting:
    return next(setting for setting in SETTINGS if setting.service == service)


def read(setting: Setting, sdk: Any, id: str) -> Any:
    try:
        return setting.read(sdk, id)
    except ClientError as error:
        return error.response["Error"]["Code"]


def verdict(answer: Any) -> str:
    return str(answer["ResponseMetadata"]["HTTPHeaders"].get("x-noopgate", "forwarded"))


def loop_until_suppressed(setting: Setting, sdk: Any, id: str) -> Any:
    for _ in range(20):
        read(setting, sdk, id)
        if verdict(answer := setting.write(sdk, id, 1)) == "suppressed":
            return answer
        time.sleep(0.15)
    raise AssertionError(f"no write to {setting.service} was suppressed")


@pytest.mark.parametrize("protocol", BY_PROTOCOL)
def test_boto3_accepts_made_up_successes(noopgate: Noopgate, moto: Cloud, protocol: str) -> None:
    setting = setting_of(BY_PROTOCOL[protocol])
    sdk = client(noopgate.serve(moto, QUICK_LOOPS + PRIVATE_HOSTS + MOTO_QUIRKS), setting.service)
    assert sdk.meta.service_model.resolved_protocol == protocol.split()[0]
    id = setting.create(sdk)

    answer = loop_until_suppressed(setting, sdk, id)
    assert {"x-amzn-requestid", "x-amz-request-id"} & set(answer["ResponseMetadata"]["HTTPHeaders"])
    calls = len(moto.calls)
    if setting.service == "route53":
        assert sdk.get_change(Id=answer["ChangeInfo"]["Id"])["ChangeInfo"]["Status"] == "INSYNC"
    if setting.service == "eks":
        polled = sdk.describe_update(name=id, nodegroupName=id, updateId=answer["update"]["id"])
        assert polled["update"]["status"] == "Successful"
    assert len(moto.calls) == calls

    before = read(setting, sdk, id)
    assert verdict(setting.write(sdk, id, 2)) == "forwarded"
    assert read(setting, sdk, id) != before


@pytest.mark.parametrize("mode", ["legacy", "standard"])
def test_boto3_retries_a_throttle_in_each_protocol(
    noopgate: Noopgate, moto: Cloud, mode: str
) -> None:
    limit = "limits: [{ match: { kind: read }, per: [service], rate: 2/s, burst: 1, max_wait: 0s }]"
    server = noopgate.serve(moto, PRIVATE_HOSTS + limit)
    for service in BY_PROTOCOL.values():
        setting, retries = setting_of(service), {"mode": mode, "max_attempts": 10}
        sdk = client(server, service, retries=retries)
        id, throttled = setting.create(sdk), server.calls(verdict="throttled")
        setting.write(sdk, id, 1)
        first = setting.read(sdk, id)
        for _ in range(20):
            assert setting.read(sdk, id) == first
            if server.calls(verdict="throttled") > throttled:
                break
        else:
            raise AssertionError(f"no read of {service} was throttled")


def test_signatures_survive_forwarding(noopgate: Noopgate, moto: Cloud, moto_server: Moto) -> None:
    server = noopgate.serve(moto, QUICK_LOOPS + PRIVATE_HOSTS + MOTO_QUIRKS)
    iam = client(server, "iam")
    iam.create_user(UserName="signer")
    everything = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}],
    }
    iam.put_user_policy(UserName="signer", PolicyName="all", PolicyDocument=json.dumps(everything))
    key = iam.create_access_key(UserName="signer")["AccessKey"]
    keys = (key["AccessKeyId"], key["SecretAccessKey"])

    def check_signatures_after(calls: bytes) -> None:
        plain = {"content-type": "text/plain"}
        assert moto_server(Request("POST", "/moto-api/reset-auth", plain, calls)).status == 200

    check_signatures_after(b"0")
    try:
        with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
            client(server, "iam", (keys[0], "wrong")).list_users()
        for service in ["ec2", "iam", "sqs", "s3"]:
            setting, sdk = setting_of(service), client(server, service, keys)
            loop_until_suppressed(setting, sdk, setting.create(sdk))
    finally:
        check_signatures_after(b"inf")


@pytest.fixture
def second_moto(tmp_path: Path) -> Iterator[Moto]:
    server = Moto(tmp_path)
    yield server
    server.kill()


def test_random_changes_and_repeats_end_as_without_noopgate(
    noopgate: Noopgate, moto: Cloud, second_moto: Moto
) -> None:
    server = noopgate.serve(moto, QUICK_LOOPS + PRIVATE_HOSTS + MOTO_QUIRKS)
    sides = {
        setting: [
            (sdk, setting.create(sdk))
            for sdk in (
                client(server, setting.service),
                SESSION.client(setting.service, endpoint_url=second_moto.url),
            )
        ]
        for setting in SETTINGS
    }
    chance, wanted = random.Random(1), dict.fromkeys(SETTINGS, 1)
    suppressed: Counter[str] = Counter()

    def step(setting: Setting, move: str) -> None:
        if move == "change":
            wanted[setting] = wanted[setting] % 3 + 1
        seen = []
        for sdk, id in sides[setting]:
            if move != "blind":
                seen.append(read(setting, sdk, id))
            # After the read, so that the write which follows has to undo what no read showed.
            if move == "clear" and setting.clear:
                setting.clear(sdk, id)
            if move == "swing":
                setting.write(sdk, id, 9)
            answer = setting.write(sdk, id, wanted[setting])
            suppressed[setting.service] += verdict(answer) == "suppressed"
        assert seen[:1] == seen[1:], f"{setting.service} differs before a {move}"

    moves = ["repeat"] * 12 + ["change", "blind", "clear", "swing"]
    for number in range(24):
        for setting in SETTINGS:
            step(setting, chance.choice(moves) if number >= 6 else "repeat")
        time.sleep(0.15)

    for setting, ((gated, gated_id), (direct, direct_id)) in sides.items():
        assert read(setting, gated, gated_id) == read(setting, direct, direct_id)
        assert suppressed[setting.service] > 0, suppressed
    print(f"suppressed {suppressed.total()} writes in {len(suppressed)} services")


def test_opentofu_finishes_when_its_ignored_updates_are_suppressed(
    noopgate: Noopgate, moto: Cloud, tofu: Tofu
) -> None:
    loops = "loops: { ignored: suppress, settle: 100ms, linger: 300ms, pace: { max_delay: 100ms } }"
    server = noopgate.serve(moto, PRIVATE_HOSTS + loops)
    tofu.configure((Path(__file__).parent / "terraform/aws.tf").read_text())

    def writes() -> tuple[int, int]:
        return moto.count("POST", "SetTopicAttributes"), moto.count("PUT", "?encryption")

    for _ in range(6):
        before = writes()
        applied = tofu.apply(server.client_env())
        if writes() == before:
            break
    assert writes() == before and "2 changed" in applied.stdout
    assert server.calls(verdict="suppressed") >= 3
    causes = json.dumps([incident["cause"] for incident in server.incidents("noop_loop")])
    assert all(name in causes for name in ["TracingConfig", "BlockedEncryptionTypes"]), causes
