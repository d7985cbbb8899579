from django.template import Context, Template
from pytest_django.asserts import assertHTMLEqual, assertInHTML


def render(source, **names):
    return Template(source).render(Context(names))


def test_a_page_head_escapes_its_title_and_keeps_its_actions_to_itself():
    page = render(
        '{% page_head name %}Hi{% slot "actions" %}<a>{{ name }}</a>{% endslot %}{% endpage_head %}'
        '{% page_head "Next" %} {% endpage_head %}',
        name="<b>",
    )
    assertHTMLEqual(
        page,
        '<div class="page-head"><div><h1>&lt;b&gt;</h1><p>Hi</p></div><a>&lt;b&gt;</a></div>'
        '<div class="page-head"><div><h1>Next</h1></div></div>',
    )


def test_a_labelled_table_can_be_scrolled_by_keyboard():
    page = render('{% table label=name %}{% column name css="number" %}{% endtable %}', name='"<')
    assertInHTML(
        '<div class="table" role="region" tabindex="0" aria-label="&quot;&lt;">'
        '<table><th scope="col" class="number">&quot;&lt;</th></table></div>',
        page,
    )
