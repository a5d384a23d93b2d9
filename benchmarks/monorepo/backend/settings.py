SECRET_KEY = "only-a-sample"
INSTALLED_APPS = ["django.contrib.postgres", "orders"]
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "shop"}}  # PGHOST and PGUSER give the rest
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
