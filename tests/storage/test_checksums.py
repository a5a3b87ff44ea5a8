import os

from blake3 import blake3

from mspp_dagster.storage.store import Store


def test_a_large_file_is_sealed_with_the_checksum_of_all_its_bytes(tmp_path):
    store, data = Store(tmp_path), os.urandom(2**24 + 12_345)
    (path := store.data / "a" / "large").parent.mkdir()
    path.write_bytes(data)
    assert store.seal(path, 0).files == {"a/large": blake3(data).hexdigest()}
    assert os.name != "posix" or not path.stat().st_mode & 0o222
