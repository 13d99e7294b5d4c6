"""Every token is made here from a seed, so that none stands in the repository."""

import base64
import hmac
import json
import random
import string
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentgate.text.secrets import MASK, find_secrets, mask_data, mask_secrets

HEX = "0123456789abcdef"


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def b64(data):
    return base64.urlsafe_b64encode(data if isinstance(data, bytes) else data.encode()).decode().rstrip("=")


def jwt(key):
    signed = b64('{"alg":"HS256"}') + "." + b64('{"sub":"1234567890"}')
    return f"{signed}.{b64(hmac.digest(key.encode(), signed.encode(), 'sha256'))}"


def stops(text):
    return any(each.is_certain for each in find_secrets(text))


TOKENS = [
    *(prefix + noise(48) for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "gsk_", "xai-", "pplx-", "r8_", "hf_")),
    *(prefix + noise(48) for prefix in ("csk-", "nvapi-", "tgp_v1_", "pcsk_", "tvly-dev-", "cfut_", "ya29.", "hvs.")),
    *(prefix + noise(36) for prefix in ("ghp_", "npm_", "AIza", "GOCSPX-", "sk_live_", "glpat-", "sb_secret_")),
    *(prefix + noise(64, HEX) for prefix in ("sk-or-v1-", "dop_v1_", "dapi", "lsv2_pt_", "sk_")),
    "AKIA" + noise(16, string.ascii_uppercase),
    "ABSK" + noise(120),
    f"github_pat_{noise(22)}_{noise(59)}",
    f"xoxb-{noise(12, string.digits)}-{noise(24)}",
    noise(52) + "JQQJ" + "99" + noise(26),
    noise(3) + "8Q" + "~" + noise(34),
    f"{noise(10, string.digits)}:AA{noise(33)}",
    f"discord.com/api/webhooks/{noise(18, string.digits)}/{noise(68)}",
    jwt(noise(32)),
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:9])
@pytest.mark.parametrize("around", ["Use {}.", "é😀 `{}`", '"a\\n{}"', "next=%22{}&b"])
def test_a_token_is_known_by_its_form(token, around):
    assert mask_secrets(around.format(token)) == around.format(MASK * len(token))
    assert stops(around.format(token))


@pytest.mark.parametrize(
    "escaped",
    [
        "ghp\\_" + noise(36),
        "ghp\\\\_" + noise(36),
        "ghp&#95;" + noise(36),
        "ghp\\u005f" + noise(36),
        f"github\\_pat\\_{noise(22)}\\_{noise(59)}",
        f"sk\\-ant\\-api03\\-{noise(40)}\\_{noise(50)}",
        f"sk-proj-{noise(50)}\\_{noise(9)}",
        jwt(noise(32)).replace(".", "\\."),
    ],
    ids=lambda token: token[:12],
)
def test_an_escaped_token_is_masked_whole(escaped):
    assert mask_secrets(f"See {escaped} here.") == f"See {MASK * len(escaped)} here."


PLACES = [
    "DB_PASSWORD=@\n",
    "export PGPASSWORD='@'",
    "DB\\_PASSWORD=@",
    "API\\_KEY=@",
    "OPENAI_KEY=@ # ours",
    "  - MYSQL_PWD=@\r\n",
    "db:\n  password: @\n",
    "password: >-\n  @\n",
    "- name: DB_PASSWORD\n  value: @\n",
    "spring.datasource.password=@",
    "aws_secret_access_key = @",
    "secret_key_base: @",
    "PASSWORD_FOR_ADMIN=@",
    "CREATE USER app IDENTIFIED BY '@';",
    '{"clientSecret": "@", "a": 1}',
    json.dumps('{"api_key":"@"}'),
    json.dumps("A=1\nDB_PASSWORD=@\nB=2"),
    'SECRET_KEY: str = "@"',
    'app.config["SECRET_KEY"] = b"@"',
    'apiToken := "@"',
    "'password' => '@',",
    'os.environ.get("DB_PASSWORD", "@")',
    'process.env.JWT_SECRET || "@"',
    'password: SecretStr = Field(default="@")',
    "${DB_PASSWORD:-@}",
    "<password>@</password>",
    "Server=db;Password=@;Database=shop",
    "AccountName=shop;AccountKey=@;EndpointSuffix=net",
    "mysql --password @ shop",
    "curl -u admin:@ https://shop.test",
    "Authorization: Bearer @",
    'curl -H "authorization: token @"',
    '{"Authorization": "Bearer @"}',
    "x-api-key: @",
    "PASSWORD：@",
    "User name,Access key ID,Secret access key\r\nana,x,@",
    'user;"Password";role\n"Lee; Ana";"@";admin',
    "| User | **API key** |\n|---|---|\n| ana | none |\n| bo | `@` |",
    "https://shop.test/a?access_token=@&page=2",
    "https://shop.test/a?sv=1&sig=@",
    "The password is `@`.",
    "**Password:** @",
    "| `API_KEY` | @ |",
    "Connect with PASSWORD=@, then wait.",
    'const PASSWORD: &\'static str = "@";',
    'char password[] = "@";',
    'val apiKey: String? = "@"',
    'password: typing.Final[str] = "@"',
    'let secret = Some(String::from("@"));',
    'password = os.getenv("PW", "@")',
    'password = ENV["PW"] || "@"',
    'source.setPassword("@");',
    'client.with_api_key(\n    "@"\n)',
    "POSTGRES_PASSWORD: ${PW:-@}",
    'spring.datasource.password="${db.pw:@}"',
    'variable "db_password" {\n  type = string\n  default = "@"\n}',
    "mysql -u root -p@ shop",
    "mysqldump -p'@' shop",
]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("value", [noise(20), noise(32, HEX), f"{noise(18)}+{noise(19)}/=="], ids=["62", "hex", "64"])
def test_a_generated_value_is_known_by_its_name(place, value):
    assert mask_secrets(place.replace("@", value)) == place.replace("@", MASK * len(value))
    assert stops(place.replace("@", value))


@pytest.mark.parametrize("host", ["localhost", "db:5432", "example.org", "mysql.shop.io", "127.0.0.1", "[::1]"])
@pytest.mark.parametrize("password", [noise(20), noise(24, HEX), f"{noise(9)}@{noise(8)}", f"{noise(15)}/{noise(9)}"])
def test_a_password_in_a_url_whatever_the_host(host, password):
    url = "https://oauth2:{}@" + host + "/0"
    assert mask_secrets(url.format(password)) == url.format(MASK * len(password))
    assert stops(url.format(password))


@pytest.mark.parametrize("place", ["app:{}@tcp(db:3306)/shop", "app:{}@db.test:5432", "docker login -u ana -p {}"])
def test_a_generated_password_beside_a_user(place):
    assert mask_secrets(place.format(noise(20))) == place.format(MASK * 20)
    assert stops(place.format(noise(20)))


def test_a_generated_password_with_signs_in_a_call():
    assert stops(f'setPassword("{noise(6)}#{noise(5)}!{noise(7)}")')


def test_a_basic_header_is_judged_by_its_password():
    assert stops(f"Authorization: Basic {b64('app:' + noise(20))}")
    assert not find_secrets(f"Authorization: Basic {b64('username:password')}")


@pytest.mark.parametrize(
    "line",
    [
        "PASSWORD=hunter2",
        "password: hunter2",
        'export DB_PW="Summer24!"',
        "PASSWORD=84629173",
        "**Password:** Winter25",
    ],
)
def test_a_chosen_password_in_a_setting_stops_a_draft(line):
    assert MASK * 7 in mask_secrets(line) and stops(line)


@pytest.mark.parametrize(
    "line",
    [
        "POSTGRES_PASSWORD=airflow",
        "DB_PASSWORD=admin123",
        "DB_PASSWORD=monkeybusiness",
        "db:\n  password: swordfish\n",
        "spring.datasource.password=swordfish",
        "user,password\nana,Summer24!",
        "DB_PASSWORD=Acme123456!",
        "PASSWORD=MyPassword!9",
        'connect(password="Summer24!")',
        "CREATE LOGIN scott WITH PASSWORD = 'tiger^5HHH'",
        "define('DB_PASSWORD', 'Summer24!');",
        "<password>Summer24!</password>",
        "x://a:hunter2@db",
        "x://a:W%40lr%25us%21@db",
    ],
)
def test_a_password_that_may_be_an_example_is_masked_and_stops_no_draft(line):
    assert MASK * 7 in mask_secrets(line) and not stops(line)


def test_a_session_cookie_is_masked_and_stops_no_draft():
    header = f"Cookie: sessionid={noise(32)}; theme=dark"
    assert mask_secrets(header) == f"Cookie: {MASK * 42}; theme=dark" and not stops(header)


@pytest.mark.parametrize(
    "text",
    [
        "| Service | Password |\n|---|---|\n| Mail | Required |\n| Chat | 12 characters |",
        "user,password\nana,none\n\nSee,Summer24!",
        "user,token_count,next_token\nana,12,Xk9mQ2vLp8zRqq7WbN4",
        "password: number;",
        "password = decoded",
        "sha256_password: require('./sha256_password')",
        "write('mysql_native_password', 'latin1')",
        'setPassword("correct-password")',
        f'auth.getUser("{noise(28)}"); tokenize("{noise(20)}")',
        f'{{"token": null, "commit": "{noise(40, HEX)}"}}',
        f'variable "password" {{}}\nvariable "image" {{ default = "{noise(20)}" }}',
        f'getSecret("{"-".join(noise(length, HEX) for length in (8, 4, 4, 4, 12))}")',
        f"git cat-file -p {noise(40, HEX)}",
        "docker run -p127.0.0.1:8080:80 shop",
        f"shop:{noise(12, HEX)}@sha256:{noise(64, HEX)}",
        f"mailto:{noise(20)}@shop.test",
        "@app.auth\n@grp2.command",
    ],
)
def test_what_only_stands_near_a_secrets_name_stays(text):
    assert mask_secrets(text) == text


def test_a_token_in_the_users_place_of_a_url():
    assert mask_secrets(f"https://{noise(32, HEX)}@git.test/a") == f"https://{MASK * 32}@git.test/a"


@pytest.mark.parametrize(
    "text",
    [
        "password = request.password",
        'SECRET_KEY = os.environ["SECRET_KEY"]',
        "SECRET_KEY=settings.SECRET_KEY,",
        "connect(password=db_password, token=accessToken2)",
        "password = password1",
        "password: Optional[str] = None",
        "  DB_PASSWORD: SecretStr",
        "auth = urllib.request.HTTPPasswordMgr()",
        "token = this.jwtSignRS256(tokenData);",
        'if("password"===e.type){}',
        '{"password": 84629173}',
        "password: The password to log in with.",
        "POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Variable not set}",
        "password: ${{ secrets.DB_PASSWORD }}",
        "API_KEY=$OPENAI_API_KEY",
        'API_KEY="your-api-key-goes-here"',
        "POSTGRES_PASSWORD: changeme",
        "POSTGRES_PASSWORD=postgres",
        'password: "<password>"',
        "password='my-top-secret'",
        'PASSWORD_FILE="/run/secrets/db1"',
        "Authorization: Bearer YOUR_ACCESS_TOKEN",
        f"Authorization: Bearer {jwt(noise(32))[:30]}...",
        f'token = "{jwt("your-256-bit-secret")}"',
        "postgres://user:password@localhost/db",
        "https://registry.test:4873/@scope/package",
        "arn:aws:secretsmanager:eu-west-1:1:secret:billing-db",
        "sk-learn-compatible-estimators-and-transformers-guide",
        "hf_" + "x" * 34,
        f'"nextPageToken": "{noise(40)}"',
        f"PUBLIC_KEY={noise(40)}",
        f'"commit": "{noise(40, HEX)}", "key": "{noise(32)}"',
        "max_tokens = 100000",
        f"SECRET_ID={noise(32)}",
        'password: "must be at least eight letters"',
    ],
)
def test_code_and_placeholders_are_left_alone(text):
    assert find_secrets(text) == []


def test_a_long_run_of_spaces_after_a_name_is_passed_over():
    assert find_secrets("token" + " " * 20_000 + '"' + "a" * 20) == []


def test_a_passphrase_is_masked():
    assert "horse" not in mask_secrets('PASSPHRASE = "correct horse battery staple"')


def test_a_secret_is_masked_where_the_text_repeats_it():
    assert noise(20) not in mask_secrets(f"Log in with {noise(20)}.\n\nPASSWORD={noise(20)}")


def test_data_is_masked_by_its_keys_and_across_its_fields():
    data = {"db": {"password": "hunter2x", "port": 5432}, "notes": ["It is hunter2x."]}
    assert mask_data(data) == {"db": {"password": MASK * 8, "port": 5432}, "notes": [f"It is {MASK * 8}."]}
    assert mask_data(data, only_certain=True) == data


@given(st.lists(st.sampled_from([*PLACES, *TOKENS[:3], noise(20), "\n", "\\", '"', "😀", "\ud800", " "]), max_size=8))
def test_masking_keeps_every_position(pieces):
    text = "".join(pieces)
    assert all(
        new == old or (new == MASK and not old.isspace()) for old, new in zip(text, mask_secrets(text), strict=True)
    )


@pytest.mark.parametrize("piece", ["token=", 'password="', "sk-", "eyJa-", "a\\_", "x://a:", "secret \t", "1Q~", "\\"])
def test_a_repeated_opening_takes_no_quadratic_time(piece):
    started = time.process_time()
    find_secrets("token" + piece * 30_000)
    assert time.process_time() - started < 5
