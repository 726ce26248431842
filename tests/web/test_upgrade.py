from tests.web.upgrade import check_upgrade


def test_what_was_stored_before_is_found_by_the_new_parameters(tmp_path):
    check_upgrade(tmp_path)
