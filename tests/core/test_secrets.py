"""Which secrets the log's masker recognises."""

import pytest

import trialog

SECRET = "madeup7f3a9c1e5b2d48aa"


def masker(repo):
    return trialog.Project(repo.path).log.masker


@pytest.mark.parametrize(
    "text",
    [
        f"API_KEY={SECRET}",
        f"export MY_TOKEN='{SECRET}'\n",
        f'\ufeffDB_PASS = "{SECRET}" # the live one\r\nOTHER=1\r\n',
        f"# keys\nnot a line at all\nPGPASSWORD={SECRET}  # mine\n",
        f"DATABASE_URL=postgres://me:{SECRET}@db:5432/shop\n",
        f"REDIS_URL=redis://:{SECRET.replace('a', '%61')}@cache\n",
        f"openai_api_key={SECRET}\nopenai_api_key=another-4f9a2c1d\n",
    ],
)
def test_a_dotenv_file_is_read_as_people_type_it(repo, text):
    (repo.path / ".env").write_bytes(text.encode())
    assert masker(repo).found(f"key = '{SECRET}'".encode()) == {SECRET.encode()}
    assert masker(repo).text(f"got {SECRET}.") == "got [secret]."


def test_dotenv_files_are_found_in_subfolders_and_templates_are_not(repo):
    real = [".env.local", "a/b c/.env", "a/.env.production", "a/prod.env", "private/.env"]
    templates = [".env.example", "a/.env.sample", "a/example.env"]
    repo.commit({".gitignore": ".env*\nprivate/\n"})
    values = {name: f"{SECRET}{index}" for index, name in enumerate(real + templates)}
    repo.write({name: f"API_KEY={value}\n" for name, value in values.items()})
    found = masker(repo).found(" ".join(values.values()).encode())
    assert found == {values[name].encode() for name in real}


def test_ordinary_values_are_no_secrets(repo, monkeypatch):
    variables = {
        "POSTGRES_PASSWORD": "postgres",
        "DATABASE_URL": "postgres://postgres:password@localhost/db",
        "API_KEY": "your-api-key-here",
        "TOKEN_URL": "https://example.invalid/oauth2/token",
        "KEY_FILE": "certs/server1.pem",
        "MAX_TOKEN": "100000000",
        "MODEL": "large-2024-05",
    }
    repo.write({".env": "".join(f"{name}={value}\n" for name, value in variables.items())})
    text = " ".join(variables.values())
    assert masker(repo).text(text) == text
    monkeypatch.setenv("DB_PASSWORD", "swordfish")
    text += " swordfish AKIAIOSFODNN7EXAMPLE '-----BEGIN PRIVATE KEY-----'"
    assert masker(repo).found(text.encode()) == set()
    assert "swordfish" not in masker(repo).text(text)


def test_a_named_variable_and_a_known_shape_are_found(repo):
    repo.write({".env": "PIN_CODE=swordfish\n"})
    named, token = masker(repo), b"ghp_" + b"a1" * 18
    assert named.found(b"swordfish " + token) == {token}
    named.add(["PIN_CODE"])
    assert named.found(b"swordfish") == {b"swordfish"}
