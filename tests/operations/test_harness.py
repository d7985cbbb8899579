from accounts.models import Project


def test_the_database_works_before_a_browser_opens(project):
    assert Project.objects.get() == project


def test_the_database_works_beside_a_browser(browser, project):
    with browser.new_page() as page:
        page.set_content(f"<h1>{Project.objects.get().name}</h1>")
        assert page.get_by_role("heading").inner_text() == project.name
    assert Project.objects.count() == 1


def test_the_database_is_rolled_back_after_a_browser_test(db):
    assert not Project.objects.exists()


def test_real_transactions_work_after_a_browser_test(transactional_db):
    Project.objects.create(name="Committed")
    assert Project.objects.count() == 1
