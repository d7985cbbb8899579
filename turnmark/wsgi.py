from django.core.wsgi import get_wsgi_application

from turnmark.bootstrap import prepare

prepare()
application = get_wsgi_application()
