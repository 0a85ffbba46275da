from tests.footage import wait_until


def test_a_table_open_in_excel_does_not_end_the_server(blobs, serve, street_video, middle_file, held_open, tmp_path):
    held_open.add(table := tmp_path / "run/counts.csv")
    client = serve("--source", street_video, "--config", middle_file, "--output", table.parent, "--duration", 3)
    wait_until(lambda: client.get("/api/state").json()["problem"])
    assert "counts.csv: it is open in another program" in client.get("/api/state").json()["problem"]
    assert table.with_name("counts.xlsx").exists() and not table.exists()
    held_open.clear()
    client.stop()
    assert "middle" in table.read_text()
